"""`python -m nasion`"""

from nasion.cli import main

if __name__ == "__main__":
    main()
