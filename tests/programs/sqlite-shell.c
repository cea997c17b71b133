// Runs the SQL on standard input in a database in memory, and prints each row and each error.
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *unused, int count, char **values, char **names) {
  for (int column = 0; column < count; column++)
    printf("%s=%s%c", names[column], values[column] ? values[column] : "NULL", column + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *database;
  char line[4096];
  if (sqlite3_open(":memory:", &database) != SQLITE_OK)
    return 1;
  while (fgets(line, sizeof line, stdin))
    if (sqlite3_exec(database, line, print_row, NULL, NULL) != SQLITE_OK)
      printf("error: %s\n", sqlite3_errmsg(database));
  return sqlite3_close(database);
}
