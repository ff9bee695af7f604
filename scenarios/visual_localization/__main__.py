import sys

from scenarios.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", "visual_localization", *sys.argv[1:]]))
