"""What the skills and the MCP instructions share: the tree, and commands that work on it."""

import itertools
import posixpath
import re
import shlex

from attrs import frozen

from openlore.base.text import encode
from openlore.commands.skills.tree_map import tree_map
from openlore.shell.call import ServerInfo
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.titles import INDEX_STEMS, read_title
from openlore.vfs.tree import Tree
from openlore.vfs.view import SCRATCH

SHELL_SUMMARY = (
    "The shell behaves like bash with GNU tools: pipes, loops, globs, `$(…)`, grep, rg, find, "
    "sed, awk, jq and more. It runs no programs and has no network."
)

_SAMPLED_NODES = 500
_PLAIN_PATH = re.compile(r"[\w./-]{1,80}\.(md|markdown|mdx|rst|txt|adoc|html)", re.A)
_DEFAULT_WORD = "install"

_MAP_SIZE = 1200
_FENCES_SIZE = 20

# In the order to try them: find the passage, see the document's shape, read only that part.
_RECIPES = (
    ("search --read '{word}' {root}", "the best sections whole; ask in your own words"),
    ("search '{word}' {root}", "ten hits, with their lines"),
    ("outline {file}", "headings; then: section FILE HEADING"),
    ("read-range {file} 1 40", "only those lines"),
    ("grep -rni '{word}' {root} | head -20", "exact text or a regex"),
    ("help", "every command"),
)
_TEXT_FORMS = "For an HTML, PDF, Office, notebook or OpenAPI file, FILE.md is its text."
_WRITING = (
    "Change part of a file with `edit FILE --old TEXT --new TEXT`. To replace one, `cat` it, then "
    "`write [--merge] FILE`. mv, cp and rm work; `lore undo` goes back. /writes.md has more."
)


@frozen
class Guide:
    """What an agent needs to start on one tree."""

    #: The folder that holds every document of the view.
    root: VirtualPath
    #: Command lines that work on this very tree, each with what it is for.
    recipes: list[tuple[str, str]]

    @classmethod
    def of(cls, tree: Tree) -> "Guide":
        root = _root_of(tree)
        blanks = {"root": shlex.quote(root.path), "word": _DEFAULT_WORD}
        if example := _example_in(root):
            blanks |= {"file": example.path, "word": _word_in(example)}
        recipes = [
            (line.format_map(blanks), purpose)
            for line, purpose in _RECIPES
            if example or "{file}" not in line
        ]
        return cls(root, recipes)

    def commands(self, ssh: str | None = None) -> str:
        """The recipes as a code block; with `ssh`, as typed on the agent's own machine."""
        lines = [(over_ssh(ssh, line) if ssh else line, purpose) for line, purpose in self.recipes]
        return fenced("\n".join(f"{line}  # {purpose}" for line, purpose in lines), "sh")

    def advice(self) -> str:
        """A paragraph on text forms and, if the caller may write, on changing files."""
        mounts = self.root.tree.mounts
        may_write = any(mount.writable for at, mount in mounts.items() if at != SCRATCH)
        return f"{_TEXT_FORMS}\n{_WRITING}\n\n" if may_write else f"{_TEXT_FORMS}\n\n"

    def layout(self, size: int = _MAP_SIZE) -> str:
        """The map of the tree as a code block, in at most about `size` bytes."""
        return fenced(tree_map(self.root, size - _FENCES_SIZE), "text")


def fenced(text: str, language: str) -> str:
    """A code block that no file name inside it can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def ssh_command(host: str, port: int) -> str:
    """The `ssh` command line that reaches a host and port."""
    return f"ssh {host}" if port == 22 else f"ssh -p {port} {host}"


def ssh_for(facts: ServerInfo) -> str | None:
    """The command that reaches this server, or None if it has no SSH port."""
    return ssh_command(facts.ssh_host, facts.ssh_port) if facts.ssh_port else None


def over_ssh(ssh: str, line: str) -> str:
    """`line` quoted as an argument of the command `ssh`."""
    return f"{ssh} {shlex.quote(line)}" if re.search(r'["$`\\!]', line) else f'{ssh} "{line}"'


def _root_of(tree: Tree) -> VirtualPath:
    tops = [at for at, mount in tree.mounts.items() if mount.listed and at != SCRATCH]
    path = posixpath.commonpath(tops) if tops else "/"
    while not tree.is_directory(path):
        path = posixpath.dirname(path)
    return tree.lookup(path)


def _children(node: VirtualPath) -> list[VirtualPath]:
    try:
        return [child for child in node.children() if child.path != SCRATCH]
    except OSError:
        return []


def _example_in(root: VirtualPath) -> VirtualPath | None:
    """A document near the top whose path needs no quoting: an index page if there is one."""
    sample = itertools.chain(_children(root), itertools.islice(root.walk(), _SAMPLED_NODES))
    plain = [
        node
        for node in sample
        if node.kind is Kind.FILE
        and _PLAIN_PATH.fullmatch(node.path)
        and not node.path.startswith(SCRATCH + "/")
    ]
    return min(
        plain,
        key=lambda node: (
            node.path.count("/"),
            node.name.partition(".")[0].lower() not in INDEX_STEMS,
        ),
        default=None,
    )


def _word_in(node: VirtualPath) -> str:
    """The first long word, so that the example searches find something."""
    try:
        with node.open() as reader:
            text = encode(read_title(node)[0]) + b" " + reader.read(4096)
        found = re.search(rb"\b[A-Za-z]{6,20}\b", text)
    except OSError:
        found = None
    return found[0].decode().lower() if found else _DEFAULT_WORD
