from synthsieve.cli import main

main()
