"""The one path to Jev: `Answerer.lookup` asks the cache, and `Answerer.send` pays for the rest."""
