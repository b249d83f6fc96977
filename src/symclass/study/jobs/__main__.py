"""Run one job, through the fork server if there is one, or start that server."""

import os
import sys

from symclass.study.jobs import forks, runner

runner.use_one_thread()
if sys.argv[1:2] == ["serve"]:
    forks.serve(int(sys.argv[2]))
else:
    name, arguments = sys.argv[1:]
    status = forks.run_in_fork(name, arguments)
    # A normal exit unloads each library, which would take a tenth of a short job's time.
    os._exit(runner.run_job(name, arguments) if status is None else status)
