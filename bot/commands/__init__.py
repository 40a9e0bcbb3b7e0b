"""Each command, declared once."""

from config.folder_import import import_folder

import_folder(__name__)
