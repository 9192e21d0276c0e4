site: https://sharehost.hms.harvard.edu/sysbio/alquraishi/proteinnet
archive: human_readable/casp{edition}.tar.gz
editions: [7, 8, 9, 10, 11, 12]
