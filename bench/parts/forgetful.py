"""`synthsieve`, except that it remembers no vector of the model: a repeated passage costs as much as a new one."""

import os
import sys

from synthsieve.support.devices import pool_sizes

if __name__ == "__main__":
    (threads,) = (argument.removeprefix("--threads=") for argument in sys.argv if argument.startswith("--threads="))
    os.environ.update(pool_sizes(int(threads)))  # as the command does before it imports any library

    from synthsieve.cli import main
    from synthsieve.index.semantic import encoder
    from synthsieve.run import helpers

    encoder.REMEMBERED = 0
    forgetting = f"import {encoder.__name__} as encoder; encoder.REMEMBERED = 0; serve()"
    helpers._PROGRAM = helpers._PROGRAM.replace("serve()", forgetting)
    main()
