"""`python -m eyespot` is the `eyespot` command."""

from eyespot.cli.main import run

if __name__ == "__main__":
    run()
