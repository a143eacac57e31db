project('count', 'c')
source = '../../../../capi-tests/count.c'
executable('direct', source, dependencies: dependency('journalkit'))
executable('unmodified', source, c_args: '-DWITH_BUS', dependencies: dependency('libsystemd'))
