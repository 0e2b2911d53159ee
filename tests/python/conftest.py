import os

os.environ["FALTUNG_CACHE"] = "off"
