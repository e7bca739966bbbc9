"""Other libraries' models. Each library has a module, so that no model depends on another's."""
