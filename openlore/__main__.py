from openlore.cli.main import main

main()
