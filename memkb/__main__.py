from memkb.cli import main

main()
