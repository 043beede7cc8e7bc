"""The default method: a finder, then small networks on patches of the face."""
