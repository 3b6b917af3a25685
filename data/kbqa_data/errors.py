"""The one exception that stands for a mistake of the user's."""


class KbqaError(Exception):
    """Its message names the cause and the cure; the command line prints it without a traceback."""
