SELECT '{{ ds }}' || ' from the file'
