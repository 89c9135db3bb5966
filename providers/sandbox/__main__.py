"""The child of `running_sandbox`. Arguments: its parent's process id, and the options as JSON."""

import sys

from providers.sandbox.app import run_server
from providers.sandbox.options import SandboxOptions

if __name__ == "__main__":
    parent, options = sys.argv[1:]
    run_server(
        SandboxOptions.model_validate_json(options), 0, lambda url: print(url, flush=True), int(parent)
    )
