from gformat._cli.main import main

main()
