"""The one kind of error that is the user's to mend."""


class BenchError(Exception):
    """A mistake in the input. The message names the file, the row and the remedy.

    The command line prints it without a traceback and exits with status 2.
    """
