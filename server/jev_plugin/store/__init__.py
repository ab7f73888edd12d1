"""The only SQL."""

from jev_plugin.config.settings import Settings
from jev_plugin.store.cache import Cache
from jev_plugin.store.database import Database
from jev_plugin.store.history import History
from jev_plugin.store.ledger import Ledger
from jev_plugin.store.retention import Retention
from jev_plugin.store.reviews import Reviews
from jev_plugin.store.runs import Runs


class Store:
    """Nothing is opened until it is first needed, and a failure to open is tried again on the next use."""

    def __init__(self, settings: Settings) -> None:
        self.db = Database(settings.database)
        self.retention = Retention(self.db, settings)
        self.cache = Cache(self.db, self.retention)
        self.ledger = Ledger(self.db)
        self.history = History(self.db, self.retention)
        self.runs = Runs(self.db)
        self.reviews = Reviews(self.db)
