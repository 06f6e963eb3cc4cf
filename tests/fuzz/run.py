"""Fuzz the parsers with atheris, guided by coverage."""

import argparse
import json
import os
import resource
import subprocess
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent))

_MEMORY = 1 << 30


def fuzz(name, seconds, folder):
    """Never returns. It goes on after a find, and notes one input for each place that raised."""
    import atheris

    with atheris.instrument_imports(include=["openlore"]):
        from fuzz.targets import TARGETS

        TARGETS[name].check(b"")
    corpus, places = folder / "corpus", set()
    corpus.mkdir()
    for number, seed in enumerate(TARGETS[name].seeds()):
        (corpus / str(number)).write_bytes(seed)

    def check(data):
        try:
            TARGETS[name].check(data)
        except Exception as error:
            place = tuple(traceback.extract_tb(error.__traceback__)[-1])
            if place not in places:
                places.add(place)
                find = {"target": name, "input": data.decode("utf-8", "surrogateescape")}
                with (folder / "finds").open("a") as finds:
                    print(traceback.format_exc(-3), json.dumps(find), "", sep="\n", file=finds)

    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    flags = [f"-max_total_time={seconds}", "-max_len=300", "-timeout=60", "-verbosity=0"]
    flags += ["-print_final_stats=1", f"-artifact_prefix={os.getcwd()}/"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], check)
    atheris.Fuzz()


def survives(name, seconds):
    with TemporaryDirectory() as folder:
        command = [sys.executable, __file__, name, f"--seconds={seconds}", f"--inside={folder}"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        finds = Path(folder, "finds")
        runs = [line for line in done.stderr.splitlines() if "number_of_executed_units" in line]
        print(name, *runs, done.stderr[-2000:] if done.returncode else "", flush=True)
        if finds.exists():
            print(finds.read_text(), flush=True)
        return not (done.returncode or finds.exists())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="by default, all")
    parser.add_argument("--seconds", type=int, default=120, help="for each target")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        fuzz(*arguments.targets, arguments.seconds, arguments.inside)
    from fuzz.targets import TARGETS

    results = [survives(name, arguments.seconds) for name in arguments.targets or TARGETS]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
