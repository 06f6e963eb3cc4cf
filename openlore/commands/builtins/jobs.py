"""Background jobs. They are tasks inside this shell, and their ids mean nothing outside it."""

from openlore.commands.builtins._builtin import Misuse, builtin, fail, integer
from openlore.commands.builtins._signals import SIGNALS, signal_name, signal_table
from openlore.commands.context import Context
from openlore.commands.options import Option
from openlore.shell.errors import Exit, ShellError
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.interpret.tasks import Task
from openlore.shell.syntax.printer import command_text

_HARMLESS = ("EXIT", "CHLD", "CONT", "URG", "WINCH")
_NO_SUCH_JOB = 127


def _task(shell: Interpreter, word: str) -> Task | None:
    jobs = list(shell.jobs.values())
    if word in ("%", "%%", "%+", "%-"):
        return next((job.task for job in reversed(jobs[: -1 if word == "%-" else None])), None)
    if word.startswith("%"):
        return next((job.task for job in jobs if job.number == integer(word[1:])), None)
    if integer(word) is None:
        raise ShellError(f"`{word}': not a pid or valid job spec")
    tasks = [*(job.task for job in jobs), *shell.waited_tasks]
    return next((task for task in tasks if task.number == integer(word)), None)


def _collect(shell: Interpreter, task: Task) -> int:
    status = shell.scheduler.join(task)
    if shell.jobs.pop(task.number, None):
        shell.waited_tasks.append(task)
    return status or 0


@builtin(
    "wait",
    "Wait for background jobs, and give the status of the last one named.",
    "[-fn] [-p VARIABLE] [ID]...",
    [
        Option("-n", "wait only for the next one to end"),
        Option("-p VARIABLE", "put the id of the job whose status is given in a variable"),
        Option("-f", "no effect: a job cannot be stopped, only ended"),
    ],
)
def wait(shell: Interpreter, context: Context) -> int:
    tasks = [_task(shell, word) for word in context.operands]
    for word, task in zip(context.operands, tasks, strict=True):
        if task is None:
            fail(context, f"{word}: no such job")
    running = [job.task for job in shell.jobs.values()]
    if context.options.has("n"):
        tasks = [_first_to_end(shell, [task for task in tasks or running if task])]
    if (variable := context.options.value("p")) is not None:
        shell.store.unset(variable)
        if tasks and tasks[-1]:
            shell.store.assign_to(variable, str(tasks[-1].number))
    statuses = [_collect(shell, task) if task else _NO_SUCH_JOB for task in tasks or running]
    if not tasks and shell.waited_tasks:
        _collect(shell, shell.waited_tasks[-1])
    return statuses[-1] if tasks else 0


def _first_to_end(shell: Interpreter, tasks: list[Task]) -> Task | None:
    def ended() -> list[Task]:
        return [task for task in tasks if task.status is not None]

    if not tasks:
        return None
    shell.scheduler.wait(ended, *(task.waiters for task in tasks))
    return ended()[0]


@builtin(
    "disown",
    "Take jobs off the list that `jobs` and `wait` see. They still end with the command.",
    "[-ahr] [ID]...",
    [
        Option("-a", "all jobs"),
        Option("-r", "all running jobs"),
        Option("-h", "keep them on the list"),
    ],
)
def disown(shell: Interpreter, context: Context) -> None:
    every = list(map(str, shell.jobs)) if context.options.has("a", "r") else ["%+"]
    for word in context.operands or every:
        task = _task(shell, word)
        if task is None or task.number not in shell.jobs:
            fail(context, f"{word}: no such job")
        elif not context.options.has("h"):
            del shell.jobs[task.number]


@builtin(
    "jobs",
    "List the running background jobs.",
    "[-pr]",
    [Option("-p", "only their ids"), Option("-r", "only running jobs, as without it")],
)
def jobs(shell: Interpreter, context: Context) -> None:
    running = [job for job in shell.listed_jobs.values() if job.task.status is None]
    for from_end, job in zip(range(len(running), 0, -1), running, strict=True):
        mark = {1: "+", 2: "-"}.get(from_end, " ")
        line = f"[{job.number}]{mark}  {'Running':<24}{command_text(job.command)} &"
        context.print(str(job.task.number) if context.options.has("p") else line)


@builtin(
    "kill",
    "End background jobs, or signal this shell. Nothing outside it can be reached.",
    "[-s SIGNAL | -SIGNAL] ID...\n-l [SIGNAL]...",
    [Option("-s SIGNAL", "the signal, by default TERM"), Option("-l", "list the signals")],
    raw=True,
)
def kill(shell: Interpreter, context: Context) -> None:
    words, chosen = context.operands, "TERM"
    if words[:1] in (["-l"], ["-L"]):
        context.print("\n".join(map(_translated, words[1:])) or signal_table())
        return
    if len(words) > 1 and words[0] in ("-s", "-n"):
        _, chosen, *words = words
    elif words and words[0].startswith("-") and words[0] != "--":
        chosen = words.pop(0)[1:]
    name = _signal(chosen)
    if not words:
        raise Misuse("usage: kill [-s SIGNAL | -SIGNAL] ID...")
    for word in words[words[0] == "--" :]:
        task = _task(shell, word)
        if integer(word) == shell.state.process_id:
            _signal_self(shell, name)
        elif task is None or task.status is not None:
            fail(context, f"({word}) - No such process")
        elif name not in _HARMLESS:
            shell.scheduler.kill(task, 128 + SIGNALS.index(name))


def _signal(word: str) -> str:
    name = signal_name(word)
    if name is None:
        raise ShellError(f"{word}: invalid signal specification")
    return name


def _translated(word: str) -> str:
    number = integer(word)
    return str(SIGNALS.index(_signal(word))) if number is None else _signal(str(number % 128))


def _signal_self(shell: Interpreter, name: str) -> None:
    if name in shell.state.traps and name not in ("EXIT", "KILL"):
        shell.run_trap(name)
    elif name not in _HARMLESS:
        raise Exit(128 + SIGNALS.index(name))
