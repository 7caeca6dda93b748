"""Every checkable claim of the five papers, with its measured verdict, for docs/methods.md."""

import appliances
import autoencoder
import clustering
import end_uses

PAPERS = {
    "Lu et al.": end_uses,
    "Chen": autoencoder,
    "Wang and Liu": appliances,
    "Zhang et al., and Wang et al.": clustering,
}

if __name__ == "__main__":
    for authors, benchmark in PAPERS.items():
        print(f"\n## {authors}\n", flush=True)
        benchmark.claims()
