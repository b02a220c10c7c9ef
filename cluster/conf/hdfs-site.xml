<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>dfs.replication</name><value>2</value></property>
  <property><name>dfs.namenode.http-address</name><value>localhost:@PORT@</value></property>
  <property><name>dfs.datanode.address</name><value>localhost:0</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>localhost:0</value></property>
  <property><name>dfs.datanode.http.address</name><value>localhost:0</value></property>

  <!-- MapReduce resolves this to the NodeManager's name. Spark would ignore "localhost". -->
  <property><name>dfs.datanode.hostname</name><value>127.0.0.1</value></property>

  <!-- Small files can span many blocks. -->
  <property><name>dfs.namenode.fs-limits.min-block-size</name><value>512</value></property>

  <!-- A restarted NameNode still goes through safe mode, but not for 30 seconds more. -->
  <property><name>dfs.namenode.safemode.extension</name><value>2000</value></property>

  <!-- Java's client otherwise often sleeps for 400 ms to close a file. -->
  <property>
    <name>dfs.client.block.write.locateFollowingBlock.initial.delay.ms</name>
    <value>20</value>
  </property>
  <property>
    <name>dfs.client.block.write.locateFollowingBlock.retries</name>
    <value>10</value>
  </property>
</configuration>
