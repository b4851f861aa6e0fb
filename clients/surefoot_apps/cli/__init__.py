"""The `surefoot` command. Each module holds a group of commands, and imports what is slow only when one runs."""


def main() -> None:
    from surefoot_apps.cli.app import run

    run()
