import base64
import os
import shutil

import pytest

from support.commands import DOCS
from support.daemon import Daemon

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
MARK = "localStorage.ran = 'yes'"
FILES = {
    "site/tour.md": """\
---
title: The tour
tags: [one, two]
---
# Tour

[Auth](../api/auth.md), [notes](<../guides/Team Setup Notes.md>) and ![a dot](img/dot.png)

## First stop

```python
def stop(): return "here"
```

## Second stop

| a | b |
|---|--:|
| 1 | 2 |
""",
    "site/features.md": """\
# Features

!!! warning "Mind this"
    The area is $\\pi r^2$.

```sh
make docs
```

=== "First"
    - [x] done

=== "Second"
    Pomegranate seeds

| A rather wide table | with_a_name_that_cannot_be_broken_anywhere_at_all_on_a_phone |
|---|---|
| 1 | 2 |
""",
    "site/diagram.md": """\
# Diagram

[More](features.md)

```mermaid
graph LR
  Agent --> Reader
```

```mermaid
no such diagram
```
""",
    "site/links.html": '<a href="tour.md">tour</a>',
    **{
        f"nuts/{'odd' if n % 2 else 'even'}/tree{chr(97 + n)}.md": f"# Tree {n}\n\n"
        + ("A walnut grove." if n == 7 else f"In grove {n * 7919} stands walnut {chr(97 + n) * 5}.")
        for n in range(25)
    },
    "site/img/dot.png": PIXEL,
    "site/app/index.html": """\
<link rel="stylesheet" href="style.css"><button>0</button><img src="dot.png"><p></p>
<script type="module" src="lib/app.js"></script>""",
    "site/app/style.css": "button { color: rgb(1, 2, 3) }",
    "site/app/dot.png": PIXEL,
    "site/app/data.json": '{"word": "fetched"}',
    "site/app/lib/app.js": """\
const button = document.querySelector("button");
button.onclick = () => button.textContent++;
document.querySelector("p").textContent = (await (await fetch("data.json")).json()).word;""",
    "hostile/page.md": f"""\
# <img src=x onerror="{MARK}"> Title

<script>{MARK}</script><script src="/lore/docs/hostile/mark.js?raw=1"></script>
<svg onload="{MARK}"></svg><iframe srcdoc="<script>{MARK}</script>"></iframe>
<a href="javascript:{MARK}">one</a> [two](javascript:{MARK.replace(" ", "")})
<form action="/api/shell" method="post"><button>three</button></form>
<meta http-equiv="refresh" content="0;url=/healthz"><base href="/static/">
<div class="side" style="position:fixed" id="page:main">four</div>

![five](picture.svg)
""",
    "hostile/mark.js": MARK,
    "hostile/picture.svg": (
        f'<svg xmlns="http://www.w3.org/2000/svg" onload="{MARK}"><script>{MARK}</script></svg>'
    ),
    "hostile/page.html": f"<p>loaded</p><script>{MARK}</script>",
    f'hostile/"><img src=x onerror="{MARK}">.md': "named",
    "hostile/line\r\nX-Injected: 1.txt": "named",
    "site/100% #1?.txt": "named",
    "site/big.txt": "0123456789abcdef" * 64 * 1024 * 5,
    "site/.env.txt": "secret",
    "site/tool.py": "secret",
}


@pytest.fixture(scope="session")
def docs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "docs"
    shutil.copytree(DOCS, folder)
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder.parent / "mkdocs.yml").write_text("nav:\n- Starting out: guides/quickstart.md")
    with (folder / "huge.png").open("wb") as sparse:
        sparse.truncate(500 * 2**20)
    if os.uname().sysname == "Linux":
        (folder / os.fsdecode(b"site/caf\xe9.txt")).write_text("named")
    return folder


@pytest.fixture(scope="session")
def daemon(docs):
    with Daemon(
        docs.parent / "home",
        docs,
        config="limits: {http_body: 1MiB, client_wait: 3s, held_total: 8MiB}",
    ) as running:
        yield running
