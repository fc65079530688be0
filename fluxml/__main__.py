from fluxml.cli import main

main()
