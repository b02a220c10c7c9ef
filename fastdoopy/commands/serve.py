"""Run the web dashboard, for people who do not use a shell.

It sets up its data folder, and prints its address. On the first start it also prints a link that
makes the administrator's account. Jobs take their mappers and cluster settings from --conf.

Example: fastdoopy serve --data /srv/fastdoopy --offer /mnt/sequencer
"""

from collections.abc import Sequence
from typing import Annotated

from fastdoopy.config.declarations import checked
from fastdoopy.config.options import LocalPath, Number, Option, PathOption, Size, Words
from fastdoopy.errors import needing


@checked
def main(
    data: Annotated[
        str | None,
        LocalPath(
            "Keep everything here.  [default: ~/.local/share/fastdoopy/dashboard]", metavar="DIR"
        ),
    ] = None,
    port: Annotated[int, Number("The port to listen on; 0 is any free one.", 0, 65535)] = 8000,
    host: Annotated[str, Option("The address to listen on.", metavar="ADDRESS")] = "127.0.0.1",
    url: Annotated[
        str | None, Option("What users open, such as https://lab.example/.", metavar="URL")
    ] = None,
    proxy: Annotated[
        str | None,
        Option("Where the TLS proxy connects from.  [default: 127.0.0.1]", metavar="ADDRESS"),
    ] = None,
    offer: Annotated[
        Sequence[str],
        LocalPath("Let every user read this folder; repeat it.", metavar="DIR", many=True),
    ] = (),
    archives: Annotated[
        str | None,
        PathOption("Keep new archives here, as on HDFS.  [default: with the data]", metavar="DIR"),
    ] = None,
    engines: Annotated[
        Sequence[str],
        Words("The engines that users may choose.  [default: local]", metavar="NAMES", many=True),
    ] = ("local",),
    jobs: Annotated[int, Number("How many jobs run at once.", most=256)] = 2,
    job_threads: Annotated[int | None, Number("Threads for a job.  [default: all cores]")] = None,
    job_memory: Annotated[
        int | None, Size("Stop a job that takes more.  [default: its share of three quarters]")
    ] = None,
    job_hours: Annotated[int, Number("Stop a job that takes longer.")] = 72,
    reset: Annotated[
        str | None, Option("Print a link that sets this user's password.", metavar="USER")
    ] = None,
    conf_file: str | None = None,
) -> None:
    """Serve the dashboard until a signal ends the process."""
    with needing("the dashboard", "web"):
        from fastdoopy.web import deployment, server

    limits = deployment.Limits.of(jobs, job_threads, job_memory, job_hours)
    address = deployment.Address.of(host, port, url, proxy)
    server.serve(
        deployment.Deployment.of(data, address, limits, offer, archives, engines, conf_file), reset
    )
