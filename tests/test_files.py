import pytest

from meterseg.errors import DataError
from meterseg.readers.files import InTableError, list_files
from meterseg.runs.draft import new_run
from meterseg.storage import Location

TABLE_FILES = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00003-5e1f.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")


def listed(root, pattern=""):
    files = list_files(Location.of(root / pattern))
    return sorted(file.location.path.removeprefix(f"{root}/") for file in files)


def write_results(run):
    (run.folder / "labels" / "part-0.parquet").write_text("x")
    (run.workspace.folder / "usable" / "part-0.parquet").write_text("x")


def test_folders_and_globs(tmp_path):
    make(tmp_path, "a/1.csv", "a/b/2.csv", "a/b/3.txt", "a/_SUCCESS", "a/.tmp/b/4.csv", "_k=1/5")
    (tmp_path / "a/empty.csv").touch()
    assert listed(tmp_path) == ["_k=1/5", "a/1.csv", "a/b/2.csv", "a/b/3.txt"]
    assert listed(tmp_path, "**/*.csv") == ["a/1.csv", "a/b/2.csv"]
    assert listed(tmp_path, "?/b/[23].*") == ["a/b/2.csv", "a/b/3.txt"]
    assert listed(tmp_path, "a/.tmp") == ["a/.tmp/b/4.csv"]


def test_a_name_with_brackets_is_taken_as_it_stands(tmp_path):
    make(tmp_path, "export [1]/a.csv", "export 1/b.csv")
    assert listed(tmp_path, "export [1]") == ["export [1]/a.csv"]
    assert listed(tmp_path, "export [1]/*.csv") == ["export [1]/a.csv"]


@pytest.mark.parametrize("pattern", ["absent", "absent/*.csv", "*.parquet", "a.csv/b"])
def test_missing_input(tmp_path, pattern):
    make(tmp_path, "a.csv")
    with pytest.raises(DataError, match="does not exist"):
        listed(tmp_path, pattern)


@pytest.mark.parametrize("out", [".", "results", "day=1/results"])
@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*"])
def test_results_are_not_read_back(tmp_path, out, pattern):
    own = ["day=1/a.parquet", "mine/latest.json", "runs/2025/b.parquet", "runs/c.parquet"]
    make(tmp_path, *own)
    with new_run("segment", Location.of(tmp_path / out)) as run:
        write_results(run)
        assert listed(tmp_path, pattern) == own  # as a crashed first run leaves it
    assert (tmp_path / out / "latest.json").exists()
    assert listed(tmp_path, pattern) == own


def test_results_can_be_asked_for(tmp_path):
    with new_run("segment", Location.of(tmp_path)) as run:
        write_results(run)
    expected = [f"runs/{run.id}/labels/part-0.parquet"]
    assert listed(tmp_path, f"runs/{run.id}/labels") == expected
    assert listed(tmp_path, "runs/*/labels") == expected


@pytest.mark.parametrize("table_format", TABLE_FILES)
@pytest.mark.parametrize(
    "pattern",
    ["", "db/t", "db/t/data", "db/t/data/a.parquet", "db/t/*/*", "*/*/data/*", "**/*.parquet"],
)
def test_a_table_is_never_listed_as_files(tmp_path, table_format, pattern):
    make(tmp_path, "db/t/data/a.parquet", f"db/t/{TABLE_FILES[table_format]}")
    with pytest.raises(InTableError) as refusal:
        listed(tmp_path, pattern)
    assert refusal.value.table_format == table_format
    assert refusal.value.table.path == str(tmp_path / "db/t")


def test_files_beside_a_table_are_plain(tmp_path):
    make(tmp_path, "t/a.parquet", f"t/{TABLE_FILES['Delta']}", "t2/b.csv", "t2/metadata/c.csv")
    assert listed(tmp_path, "**/*.csv") == ["t2/b.csv", "t2/metadata/c.csv"]


def test_partition_values(tmp_path):
    make(tmp_path, "meter_id=a%2Fb/day=1/x=y.csv")
    (file,) = list_files(Location.of(tmp_path))
    assert file.partition_values == {"meter_id": "a/b", "day": "1"}
