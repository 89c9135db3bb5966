"""Reading and writing spreadsheet workbooks."""
