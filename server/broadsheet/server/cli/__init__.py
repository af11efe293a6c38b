"""The admin command line. Its modules import the numeric libraries only inside commands, so help is quick."""
