from gramufen.cli import main

main()
