"""Turns typed messages into the text that people read."""

from config.folder_import import import_folder

import_folder(__name__)
