echo "{{ ds }} from the script"
