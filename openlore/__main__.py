from openlore.cli import main

main()
