import sys

from scenarios.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", "air_to_air", *sys.argv[1:]]))
