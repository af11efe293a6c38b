"""Generated messages and stubs of the broadsheet.v1 API."""
