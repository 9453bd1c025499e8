debian qemu-user binutils locales

# A locale that writes a decimal comma.
mkdir -p "$tools/locales"
[[ -d $tools/locales/de_DE.UTF-8 ]] || localedef -i de_DE -f UTF-8 "$tools/locales/de_DE.UTF-8"
