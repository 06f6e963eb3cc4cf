"""What the skills and the MCP instructions share: the tree, and commands that work on it."""

import itertools
import posixpath
import re
import shlex

from attrs import frozen

from openlore.base.text import printable
from openlore.shell.call import ServerInfo
from openlore.vfs.source import Kind
from openlore.vfs.tree import Tree, VirtualPath
from openlore.vfs.view import SCRATCH

SHELL_SUMMARY = (
    "The shell behaves like bash with GNU tools: pipes, loops, globs, `$(…)`, grep, rg, find, "
    "sed, awk, jq and more. It runs no programs and has no network."
)

_TREE_LINES = 40
_SAMPLED_NODES = 500
_PLAIN_PATH = re.compile(r"[\w./-]+\.(md|markdown|mdx|rst|txt)", re.A)
_DEFAULT_WORD = "install"

# In the order to try them: find the passage, see the document's shape, read only that part.
_RECIPES = (
    ("search '{word}' {root}", "rank documents for words or a question"),
    ("outline {file}", "headings, with their line ranges"),
    ("read-range {file} 1 40", "read only those lines"),
    ("grep -rni '{word}' {root} | head -20", "exact text or a regex"),
    ("find {root} -name '*.{suffix}' | head -20", "files by name"),
    ("tree -L 2 {root}", "the layout"),
    ("cat {file}", "a whole file"),
    ("help", "every command"),
)


@frozen
class Guide:
    #: The folder that holds every document of the view.
    root: VirtualPath
    #: Command lines that work on this very tree, each with what it is for.
    recipes: list[tuple[str, str]]

    @classmethod
    def of(cls, tree: Tree) -> "Guide":
        root = _root_of(tree)
        blanks = {"root": shlex.quote(root.path), "word": _DEFAULT_WORD, "suffix": "md"}
        if example := _example_in(root):
            suffix = example.name.rpartition(".")[2]
            blanks |= {"file": example.path, "word": _word_in(example), "suffix": suffix}
        recipes = [
            (line.format_map(blanks), purpose)
            for line, purpose in _RECIPES
            if example or "{file}" not in line
        ]
        return cls(root, recipes)

    def commands(self, ssh: str | None = None) -> str:
        """The recipes as a code block; with `ssh`, as typed on the agent's own machine."""
        lines = [(over_ssh(ssh, line) if ssh else line, purpose) for line, purpose in self.recipes]
        width = max((len(line) for line, _ in lines), default=0)
        return fenced("\n".join(f"{line:{width}}  # {purpose}" for line, purpose in lines), "sh")

    def layout(self) -> str:
        """Two levels of the tree if they are short, or else the first."""
        top = sorted(_children(self.root), key=lambda node: not node.is_directory)
        lines = [f"  {_label(node)}" for node in top[:_TREE_LINES]]
        if len(top) > _TREE_LINES:
            lines.append(f"  … and {len(top) - _TREE_LINES} more")
        else:
            deep = []
            for node in top:
                deep += [f"  {_label(node)}", *(f"    {_label(n)}" for n in _children(node))]
            lines = deep if len(deep) <= _TREE_LINES else lines
        return fenced("\n".join([printable(self.root.path), *lines]), "text")


def fenced(text: str, language: str) -> str:
    """A code block that no file name inside it can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def ssh_command(host: str, port: int) -> str:
    return f"ssh {host}" if port == 22 else f"ssh -p {port} {host}"


def ssh_for(facts: ServerInfo) -> str | None:
    return ssh_command(facts.ssh_host, facts.ssh_port) if facts.ssh_port else None


def over_ssh(ssh: str, line: str) -> str:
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


def _label(node: VirtualPath) -> str:
    return printable(node.name) + ("/" if node.is_directory else "")


def _example_in(root: VirtualPath) -> VirtualPath | None:
    """A document near the top whose path needs no quoting: a README if there is one."""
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
        key=lambda node: (not node.name.lower().startswith("readme"), node.path.count("/")),
        default=None,
    )


def _word_in(node: VirtualPath) -> str:
    """The first long word, so that the example searches find something."""
    try:
        with node.open() as reader:
            found = re.search(rb"\b[A-Za-z]{6,20}\b", reader.read(4096))
    except OSError:
        found = None
    return found[0].decode().lower() if found else _DEFAULT_WORD
