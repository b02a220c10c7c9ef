from fastdoopy.cli import main

main()
