from verbalize.cli.main import main

main()
