#!/usr/bin/env bash
# Turns a tree that `make install` filled into a package. `make deb` calls this.
# Usage: build.sh TREE VERSION OUTPUT_DIR
set -euo pipefail
umask 022

here=$(dirname "$(realpath "$0")")
tree=$(realpath "$1") version=$2 output=$3
architecture=$(dpkg --print-architecture)

strip --remove-section=.comment "$tree"/usr/bin/*
find "$tree/usr/share/man" -type f -exec gzip -9n {} +
install -d "$tree/DEBIAN"
install -m 644 "$here/conffiles" "$tree/DEBIAN"
install -m 755 "$here"/{postinst,prerm,postrm} "$tree/DEBIAN"

# dpkg-shlibdeps works only where there is a debian/control.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
install -D /dev/null "$scratch/debian/control"
depends=$(cd "$scratch" && dpkg-shlibdeps -O "$tree"/usr/bin/*)

control=$(<"$here/control.in")
control=${control/@VERSION@/"$version"}
control=${control/@ARCHITECTURE@/"$architecture"}
control=${control/@MAINTAINER@/"${DEB_MAINTAINER:-orphand maintainers <root@localhost>}"}
control=${control/@SIZE@/"$(du -sk --apparent-size --exclude=DEBIAN "$tree" | cut -f1)"}
control=${control/@DEPENDS@/"${depends#shlibs:Depends=}"}
echo "$control" >"$tree/DEBIAN/control"
(cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$tree/DEBIAN/md5sums"

# A folder inherits set-group-id from its parent, and dpkg-deb refuses that.
find "$tree" -type d -exec chmod 00755 {} +
package=$output/orphand_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$package" >/dev/null
echo "$package"
