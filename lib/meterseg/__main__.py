from meterseg.cli import main

main()
