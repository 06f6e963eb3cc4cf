"""Starts the zygote."""

import gc

# Start-up makes many objects and no garbage. `main` turns the collector on again.
gc.disable()

from openlore.session.worker.main import main  # noqa: E402

main()
