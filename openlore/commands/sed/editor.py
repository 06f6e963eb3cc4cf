"""Runs a script over its input: a block of lines at once where it can, else line by line."""

from collections.abc import Iterable, Sequence

from openlore.commands.sed.compiler import compile_script
from openlore.commands.sed.files import Files
from openlore.commands.sed.script import Instruction
from openlore.commands.sed.state import Quit, Settings, State
from openlore.commands.sed.streams import Block, Input, Output
from openlore.vfs.streams import Reader

# Below this many bytes, preparing a search of the whole block costs more than it saves.
SHORTCUT_SIZE = 1024
# A block that has to be edited line by line is cut up, since most pieces may not have to be.
PIECE_SIZE = 4096


class Editor:
    """A compiled script, with the state that lasts from one file to the next."""

    def __init__(self, script: Sequence[Instruction], settings: Settings, files: Files) -> None:
        self._state = State(settings, files)
        self._program = compile_script(script, self._state)
        #: Set once `q` or `Q` has run.
        self.quit_status: int | None = None

    def edit(self, files: Iterable[tuple[str, Reader]], output: Output) -> None:
        """Edit the files as one stream, starting afresh at line 1."""
        state, settings = self._state, self._state.settings
        state.restart(Input(files, settings.end), output)
        state.files.rewind()
        for each in self._program.ranges:
            each.reset()
        self.quit_status = None
        try:
            while block := state.next_block():
                if not self._edit_at_once(block):
                    state.load(state.input.subdivide(block, PIECE_SIZE))
                # `n` and `N` may load further blocks.
                while state.number < state.block_last:
                    self._program.cycle()
        except Quit as stop:
            self.quit_status = stop.status
            if settings.unbuffered or state.input.is_seekable:
                state.input.give_back(list(state.lines))
        except Exception:
            state.flush()
            raise
        state.flush()

    def _edit_at_once(self, block: Block) -> bool:
        state = self._state
        if len(block.text) < SHORTCUT_SIZE or state.settings.end != b"\n":
            return False
        text, last = block.text, state.number + block.text.count(b"\n") + 1
        for shortcut in self._program.shortcuts:
            if (edited := shortcut(text, last)) is None:
                return False
            text = edited
        state.number = state.block_last = last
        if not state.settings.quiet:
            state.output.line(text, block.ended)
        return True
