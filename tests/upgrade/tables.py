"""What the database holds, read with plain SQL so that no version's models stand between."""

from django.db import connection

# Ours, and those in which Django keeps who may do what with ours, and who did.
PREFIXES = "terms_", "auth_", "django_admin_log", "django_content_type"


def read_tables():
    """Return each table's rows, as dictionaries of each value's `repr`."""
    tables = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            if table.startswith(PREFIXES):
                cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
                columns = [column[0] for column in cursor.description]
                rows = cursor.fetchall()
                tables[table] = [dict(zip(columns, map(repr, row), strict=True)) for row in rows]
    return tables
