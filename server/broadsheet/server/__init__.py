"""The broadsheet service. Import its parts by name: this package loads none of them."""
