"""Run commands in this process, with no server: python plain_shell.py FOLDER"""

import sys

import openlore

shell = openlore.Shell(sys.argv[1])
shell.run("find . -name '*.md' | sort > /tmp/pages")
result = shell.run("wc -l < /tmp/pages")
print(f"{result.stdout.strip()} Markdown files")
sys.exit(result.exit_code)
