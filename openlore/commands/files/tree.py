import re
from itertools import pairwise

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._lists import names_in
from openlore.commands.files._tree_entries import UNOPENED, TreeBuilder, TreeEntry, from_paths
from openlore.commands.files._tree_output import TreeCounts, TreeFormatter, walk_entries
from openlore.commands.options import Option, OptionParser
from openlore.vfs.errors import describe

_OPTIONS = (
    Option("-a", "include names that start with a dot"),
    Option("-d", "show only directories"),
    Option("-l", "follow links to directories"),
    Option("-f", "show whole paths"),
    Option("-x", "change nothing, since the tree is one filesystem"),
    Option("-L LEVEL", "go at most LEVEL directories deep"),
    Option("-P PATTERN", "show only files that match; | separates alternatives"),
    Option("-I PATTERN", "leave out files and directories that match"),
    Option("--gitignore", "leave out what .gitignore files name"),
    Option("--gitfile=FILE", "leave out what FILE names, as a .gitignore would"),
    Option("--ignore-case", "match patterns in any case"),
    Option("--matchdirs", "show all the files of a directory that matches -P"),
    Option("--prune", "leave out empty directories"),
    Option("--filelimit=NUM", "do not open directories with more than NUM entries"),
    Option("--fromfile", "the operands are files that list paths; . is standard input"),
    Option("--noreport", "leave out the counts at the end"),
    Option("-o FILE", "write to FILE"),
    Option("-q", "show unprintable characters as ?"),
    Option("-N", "print unprintable characters as they are"),
    Option("-Q", "put names in double quotes"),
    Option("-p", "show modes"),
    Option("-u", "show owners"),
    Option("-g", "show groups"),
    Option("-s", "show sizes in bytes"),
    Option("-h", "show sizes like 1.5K and 23M"),
    Option("--si", "as -h, in powers of 1000"),
    Option("--du", "add what is shown below a directory to its size"),
    Option("-D", "show the time of the last change"),
    Option("--timefmt=FORMAT", "show that time as date would with FORMAT"),
    Option("--inodes", "show inode numbers"),
    Option("--device", "show device numbers"),
    Option("--metafirst", "put sizes, times and the like before the lines"),
    Option("-F", "mark directories with /"),
    Option("-v", "sort numbers in names by value"),
    Option("-t", "sort by time, oldest first"),
    Option("-c", "the same as -t"),
    Option("-U", "do not sort"),
    Option("-r", "reverse the order"),
    Option("--sort=WORD", "name, version, size, mtime or ctime"),
    Option("--dirsfirst", "show directories before files"),
    Option("--filesfirst", "show files before directories"),
    Option("-i", "draw no lines, and do not indent"),
    Option("-A", "draw with VT100 line graphics"),
    Option("--charset=NAME", "draw in ASCII, unless NAME is UTF-8"),
    Option("-C", "colour the names"),
    Option("-n", "do not colour the names (the default)"),
    Option("-J", "print JSON"),
    Option("-X", "print XML"),
)
_PARSER = OptionParser(_OPTIONS)
# In `-Ld 2`, tree takes the level from the next argument.
_LEVEL_IN_CLUSTER = re.compile(r"\A(-[a-zA-Z]*)L([a-zA-Z]+)\Z")


@command(
    "tree",
    "Draw directories and all that they hold.",
    "[OPTION]... [DIRECTORY]...",
    _OPTIONS,
    raw=True,
)
def tree(context: Context) -> None:
    arguments = [
        word if before in ("-P", "-I", "-o", "--") else _LEVEL_IN_CLUSTER.sub(r"\1\2L", word)
        for before, word in pairwise(["", *context.arguments])
    ]
    context.options, context.operands = _PARSER.parse(arguments)
    options = context.options
    builder, formatter, counts = TreeBuilder(context), TreeFormatter(context), TreeCounts()
    roots = [_root(context, word) for word in context.operands or ["."]]
    for root in roots:
        if root.is_directory:
            builder.build(root)
        # An empty starting directory is not counted, nor a missing one.
        if root.children or (root.problem and root.node):
            for entry, _ in walk_entries(root):
                counts.directories += entry.is_directory
                counts.files += not entry.is_directory
        counts.size += root.contents_size
    forms = {"J": formatter.as_json, "X": formatter.as_xml, None: formatter.as_lines}
    text = "".join(forms[options.last_of("J", "X")](roots, counts))
    if (target := options.value("o")) is None:
        context.write(text)
        return
    try:
        with context.create(target) as writer:
            writer.write(encode(text))
    except OSError as error:
        raise Failure(f"invalid filename '{target}': {describe(error)}") from None


def _root(context: Context, word: str) -> TreeEntry:
    if context.options.has("fromfile"):
        return from_paths(word, names_in(context, "-" if word == "." else word, b"\n"))
    path = word.rstrip("/") or word
    try:
        node = context.view.lookup(context.path(word))
    except OSError:
        context.status = 2
        return TreeEntry(word, path, False, problem=UNOPENED)
    return TreeEntry(
        word, path, node.is_directory, node, problem="" if node.is_directory else UNOPENED
    )
