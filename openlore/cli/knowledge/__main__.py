"""The `lore` executable."""

import sys


def main() -> None:
    # Hooks run at every prompt and tool call, and importing click would double their time.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from openlore.knowledge.hooks import run_hook

        run_hook(sys.argv[2:])
    else:
        from openlore.cli.knowledge.commands import command

        command(prog_name="lore")


if __name__ == "__main__":
    main()
