"""Telling that a local file has changed, without reading it.

A stamp is the file's size and two times. Copying tools restore the time of writing; none can restore the time of the
last change of status. So a file that has its old stamp has its old content.
"""

import os


def stamp_of(status: os.stat_result) -> str:
    """Return a file's stamp, which is the same on every machine that shares the file."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def local_stamp_of(status: os.stat_result) -> str:
    """Return a stamp that also tells apart files written at the same moment, but holds on this machine alone."""
    return f"{status.st_dev} {status.st_ino} {stamp_of(status)}"
