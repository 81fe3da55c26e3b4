from rattish.cli import main

main()
